"""The records of a run, for MLflow and for Kedro-Viz."""
