"""The output folder of a command that keeps a cube and writes files about it."""

from collections.abc import Sequence

from dask_diffhub.report.folder import Folder


def claim_folder(where: str, files: Sequence[str], overwrite: bool) -> Folder:
    """Refuses if writing these files would cost the user's own, or another command's results."""
    folder = Folder(where)
    folder.claim([*files, "cube.zarr", "splits.zarr"], overwrite)
    return folder
