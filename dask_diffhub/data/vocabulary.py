"""Names that say what a column or a row is. `says` matches a pattern against the whole `loose` name."""

import re

from dask_diffhub.data.names import loose

_ID = r"(_?(id|ids|name|names|no|nr|num|number|code|barcode))?"
# What pandas calls an index that had no name, once it has become a column.
_INDEX = r"index|unnamed_0|(index_)?level_0"
_PERSON = r"donor|subj(ect)?|patient|participant|individual|animal|mouse|pair|family"
_GENE = r"(ensembl_?|entrez_?|hugo_?|hgnc_?)?(gene|genes|symbol|probe|probe_?set|feature|transcript|protein)"

SAMPLE_NAMES = re.compile(rf"(samp|samples?|specimen){_ID}|(cell_?)?barcode|cell_?id|geo_accession")
DONOR_NAMES = re.compile(rf"({_PERSON}){_ID}")
ROW_NAMES = re.compile(rf"|id|name|{_INDEX}|rows?(_?names?)?|obs|no|nr")
GENE_NAMES = re.compile(
    rf"{_GENE}(_?(id|ids|name|names|symbols?|group))?|id_ref|(ensembl|entrez|otu|asv)(_?id)?|clade_name"
)
# The headings of the samples and of the genes in a long table.
RUN_NAMES = re.compile(rf"{SAMPLE_NAMES.pattern}|run|(r_)?file_?name|id")
ANALYTES = re.compile(
    rf"{GENE_NAMES.pattern}|(assay|analyte|metabolite|marker|target|taxon|variable){_ID}|name"
    r"|pg_proteingroups"
)

# Numbers that describe a sample. A unit or other words may follow: "age (years)", "time_h".
SAMPLE_FACTS = re.compile(
    r"(age|sex|gender|time|time_?point|date|days?|weeks?|months?|years?|hours?|visit|batch|plate|lane|well"
    r"|replicate|rin|bmi|pmi|dose|weight|height|stage|grade|purity|status|group|condition|treatment|cluster"
    r"|cohort|smoker|smoking|survival|race|ethnicity|diagnosis|outcome|genotype|tissue|cell_?type|block"
    r"|class|label|education|income|occupation|marital|country"
    r"|lib(rary)?_?size|size_?factor|total_?(counts|reads)|n_?(counts?|genes|features?|umis?)"
    r"|(pct|percent)_(counts|mt|mito|ribo)|smrin|smtsisch|dthhrdy)(_[a-z]\w*|id)?"
    rf"|rep|run|id|{_INDEX}|(samp|sample|{_PERSON}){_ID}"
)
# Numbers that describe a gene.
GENE_FACTS = re.compile(
    r"(gene_?|transcript_?|effective_?|exon_?)?(length|start|end|width|chr|strand)(_position|_bp)?|stop"
    r"|position|chrom|chromosome(_name)?|seqnames|gc(_content)?|description|id|gweight|(ncbi_)?tax_?id"
    r"|base_?mean|ave_?expr|log2?_?(fc|fold_?change|cpm)|lfc_?se|stat|p_?val(ue)?|padj|adj_p_val|fdr|q_?value"
    rf"|{_INDEX}|{GENE_NAMES.pattern}"
)
# Words for what was measured, and the measures that their programs' makers mean to be analysed.
MEASURES = re.compile(
    r"(read)?counts?|reads|[fr]pkm|[tcr]pm|intensity|ibaq|peptides|abundance|signal|detection|pval"
    r"|value|expression|expr|quantity|concentration|raw|normali[sz]ed|mean"
)
PREFERRED_MEASURES = re.compile(r"(max)?lfq_intensity|pg_(maxlfq|quantity)|npx")

# Sums that a spreadsheet user added, and the tallies that HTSeq, STAR, HUMAnN and others write.
SUMMARIES = re.compile(
    r"(grand_|row_)?total|sum|mean|average|median|(x_)?(no_feature|ambiguous|too_low_aqual|not_aligned"
    r"|alignment_not_unique)|n_(unmapped|multimapping|nofeature|ambiguous)"
    r"|unmapped|unintegrated|ungrouped|unclassified|unassigned(_[a-z_]+)?"
)
# These are searched for within a name: a statistic at either end, and the result of a test.
_STATISTIC = r"mean|avg|average|median|sd|std|stdev|sem?|cv|var|min|max|total|sum"
STATISTICS = re.compile(rf"^({_STATISTIC})_|_({_STATISTIC})$")
TESTS = re.compile(r"(^|_)(log2?_?fc|(log2_?)?fold_?change|[pq]_?val(ue)?|padj|fdr)($|_)")
COMPARISONS = re.compile(r"(^|_)(vs|versus|ratio|l?fc)($|_)")
# How the search engines of proteomics mark reversed sequences and contaminants.
# The shorter marks count only before an accession, as rev_3 may be an item of a questionnaire.
DECOYS = re.compile(
    r"(sp\||tr\|)?((?i:(rev|con)__|(decoy|contam|contaminant)_|crap-)"
    r"|(?i:##|(rev|reversed?|xxx|cont?)_)(sp\||tr\||[A-Z]\d\w{4}|[A-Z]+_?\d{5}))"
)
DECOY_FLAGS = re.compile(r"reverse|decoy|(potential_)?contaminant|only_identified_by_site")


def says(pattern: re.Pattern[str], name: str) -> bool:
    return pattern.fullmatch(loose(name)) is not None
