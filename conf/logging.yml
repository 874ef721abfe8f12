# Warnings only: a run reports through its progress bars and its closing lines.
version: 1
disable_existing_loggers: false
formatters:
  plain:
    format: "%(levelname)s %(name)s: %(message)s"
handlers:
  terminal:
    class: logging.StreamHandler
    formatter: plain
loggers:
  kedro:
    level: WARNING
  # Its advice after a failure is to resume with --from-nodes; here the same command resumes.
  kedro.runner:
    level: CRITICAL
  # It repeats the error that the command goes on to show.
  kedro.pipeline.node:
    level: CRITICAL
  # It warns when the validated settings take the place of the given ones.
  kedro.io.data_catalog:
    level: ERROR
  flowfit:
    level: WARNING
root:
  level: WARNING
  handlers: [terminal]
