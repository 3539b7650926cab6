"""The constants of the default estimator. Results record them, and docs/methods.md has the reasoning."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Tuning:
    folds: int = 4
    # How often the samples are split into folds, unless the option `repeats` says otherwise.
    repeats: int = 2
    repeats_after_thinning: int = 8
    most_genes_for_more_repeats: int = 128
    # Noise in a departure biases Δ one way on held-out samples and the other way on training samples.
    # These are the shares of the average over all folds in the residuals for the estimate and the variance.
    in_sample_share: float = 0.4
    in_sample_share_for_variance: float = 0.3
    # A gene has a unit of its own in each group if its standard deviations differ by more than this ratio.
    plain_scale_ratio: float = 1.5

    # The common regressions' largest tolerance, in units of sqrt(log d / n).
    common_tolerance: float = 1.2
    # A gene whose residual scale is below this is solved again, with a tolerance that follows its scale.
    well_predicted: float = 0.9
    # A coefficient whose |t| exceeds this is refitted without shrinkage.
    clear_t: float = 4
    # Where samples abound, a coefficient with this |t| is shrunk by half.
    halved_t: float = 2.5

    # The tolerance of the departures' LP, in units of sqrt(log d) standard deviations.
    departure_threshold: float = 1.7
    # Least squares is used where it gains this many standard deviations more than chance would.
    least_squares_margin: float = 2.0
    # The variance of a changed coefficient's t, beyond that of chance, is taken to be at least this.
    spread_of_changes: float = 9.0

    # Where the common rows do not confirm a pair's z, it is divided by this, and by more for heavy tails.
    unconfirmed_discount: float = 1.1
