"""Questions in and answers out: tables, files, labels and the judge's verdicts."""
