flow_samples:
  type: flowfit.datasets.archive.ArchiveDataset
  filepath: data/04_feature/${globals:study}/flow_samples.safetensors
  metadata: {kedro-viz: {layer: primary}}

screened_samples:
  type: MemoryDataset
  copy_mode: assign
  metadata: {kedro-viz: {layer: model_input}}

spline_fit:
  type: MemoryDataset
  copy_mode: assign
  metadata: {kedro-viz: {layer: models}}

flow_fit:
  type: flowfit.datasets.archive.ArchiveDataset
  filepath: data/06_models/${globals:study}/flow_fit.safetensors
  metadata: {kedro-viz: {layer: models}}

verdict:
  type: flowfit.datasets.archive.ArchiveDataset
  filepath: data/07_model_output/${globals:study}/verdict.safetensors
  metadata: {kedro-viz: {layer: model_output}}

answer:
  type: flowfit.datasets.archive.ArchiveDataset
  filepath: data/07_model_output/${globals:study}/answer.safetensors
  metadata: {kedro-viz: {layer: model_output}}

flow_curve:
  type: flowfit.datasets.text.TableDataset
  filepath: data/08_reporting/${globals:study}/flow_curve.csv
  metadata: {kedro-viz: {layer: reporting}}

flow:
  type: flowfit.datasets.netcdf.NetCDFDataset
  filepath: data/07_model_output/${globals:study}/flow.nc
  metadata: {kedro-viz: {layer: model_output}}

viscosity:
  type: flowfit.datasets.text.JSONDataset
  filepath: data/08_reporting/${globals:study}/viscosity.json
  metadata: {kedro-viz: {layer: reporting}}

viscosity_figures:
  type: flowfit.datasets.figures.FiguresDataset
  filepath: data/08_reporting/${globals:study}/viscosity_figures
  preview: fit
  metadata: {kedro-viz: {layer: reporting}}

viscosity_page:
  type: flowfit.datasets.text.PageDataset
  filepath: data/08_reporting/${globals:study}/viscosity.html
  metadata: {kedro-viz: {layer: reporting}}

viscosity_study_table:
  type: flowfit.datasets.text.TableDataset
  filepath: data/08_reporting/${globals:study}/viscosity_studies.csv
  metadata: {kedro-viz: {layer: reporting}}

viscosity_study_figures:
  type: flowfit.datasets.figures.FiguresDataset
  filepath: data/08_reporting/${globals:study}/viscosity_study_figures
  preview: noise_2d
  metadata: {kedro-viz: {layer: reporting}}

viscosity_study_page:
  type: flowfit.datasets.text.PageDataset
  filepath: data/08_reporting/${globals:study}/viscosity_studies.html
  metadata: {kedro-viz: {layer: reporting}}
