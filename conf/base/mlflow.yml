# kedro-mlflow's settings; override them in conf/local/mlflow.yml.
server:
  # null: MLFLOW_TRACKING_URI if that is set, else the SQLite store in data/mlflow.
  mlflow_tracking_uri: null
tracking:
  experiment:
    name: flowfit
    create_experiment_kwargs:
      # Says that it holds trainings. The UI still opens on its pages for language models.
      tags: {mlflow.experimentKind: custom_model_development}
  disable_tracking:
    # Nothing here switches autologging on, and switching it off imports every framework it knows.
    disable_autologging: false
ui:
  host: 127.0.0.1
  port: "5000"
