"""Which failures are the user's or the machine's, and so get a message instead of a traceback."""

import errno

from flowfit.fields.errors import FlowfitError

# HDF5, SQLite and safetensors pass a full disk on only as words.
_FULL_DISK = ("No space left on device", "disk is full", "Disk quota exceeded", "File too large")

# Kedro's plain ValueError for a mistyped --nodes, --tags, --to-outputs and the like.
_NO_SUCH_PART = ("Pipeline does not contain", "Pipeline contains no nodes")

# The packages whose errors are those of MLflow's store.
_STORE = ("mlflow", "sqlalchemy", "alembic", "sqlite3")

# How Kedro reports a stock dataset that cannot be read.
_UNREADABLE = "Failed while loading data"


def explain(error: BaseException) -> str | None:
    """Return what to tell the user, or None if `error` is a bug. Kedro wraps datasets' errors."""
    chain = [error]
    while earlier := chain[-1].__cause__:
        chain.append(earlier)
    if any(words in str(cause) for cause in chain for words in _FULL_DISK):
        return (
            "The disk that holds data/ is full, or its quota is used up. Free some space and give "
            "the same command again: the run goes on from its last checkpoint."
        )
    for cause in chain:
        if isinstance(cause, FlowfitError) or str(cause).startswith(_NO_SUCH_PART):
            return str(cause)
        if isinstance(cause, OSError) and cause.errno in (errno.EACCES, errno.EROFS):
            return f"{cause.filename} cannot be used: {cause.strerror}. Check its permissions."
        if isinstance(cause, MemoryError):
            return f"The machine ran out of memory. {cause} Use less data, or a larger machine."
        if isinstance(cause, UnicodeEncodeError) and "surrogate" in cause.reason:
            near = cause.object[max(0, cause.start - 30) : cause.end + 30]
            return f"A file's or folder's name is not UTF-8, in {near!a}. Rename it."
    if any(type(cause).__module__.startswith(_STORE) for cause in chain):
        reason = str(chain[-1]).partition("\n")[0].rstrip(".")
        return (
            f"The MLflow store cannot be used: {reason}. Check that data/mlflow/mlflow.db can be "
            "written and that its disk has room, or move data/mlflow away to start a new store: "
            "no result is lost by that. For another store, check MLFLOW_TRACKING_URI and "
            "conf/local/mlflow.yml."
        )
    if _UNREADABLE in str(error) and isinstance(chain[-1], ValueError | OSError):
        return f"{error}\nThe file is damaged. Delete it, and run the whole pipeline."
    return None
