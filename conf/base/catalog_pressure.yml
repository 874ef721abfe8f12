piv_settings_for_pressure:
  type: MemoryDataset
  copy_mode: assign
  metadata: {kedro-viz: {layer: intermediate}}

fluid:
  type: flowfit.datasets.archive.ArchiveDataset
  filepath: data/02_intermediate/${globals:study}/fluid.safetensors
  metadata: {kedro-viz: {layer: intermediate}}

vectors:
  type: MemoryDataset
  copy_mode: assign
  metadata: {kedro-viz: {layer: primary}}

gridded_vectors:
  type: MemoryDataset
  copy_mode: assign
  metadata: {kedro-viz: {layer: model_input}}

reconstruction:
  type: MemoryDataset
  copy_mode: assign
  metadata: {kedro-viz: {layer: models}}

pressure_verdict:
  type: flowfit.datasets.archive.ArchiveDataset
  filepath: data/02_intermediate/${globals:study}/pressure_verdict.safetensors
  metadata: {kedro-viz: {layer: model_output}}

pressure:
  type: flowfit.datasets.netcdf.NetCDFDataset
  filepath: data/07_model_output/${globals:study}/pressure.nc
  metadata: {kedro-viz: {layer: model_output}}

pressure_summary:
  type: flowfit.datasets.text.JSONDataset
  filepath: data/08_reporting/${globals:study}/pressure.json
  metadata: {kedro-viz: {layer: reporting}}

forces:
  type: flowfit.datasets.text.TableDataset
  filepath: data/08_reporting/${globals:study}/forces.csv
  save_args: {float_format: "%.9g"}
  metadata: {kedro-viz: {layer: reporting}}

pressure_figures:
  type: flowfit.datasets.figures.FiguresDataset
  filepath: data/08_reporting/${globals:study}/pressure_figures
  preview: velocity
  metadata: {kedro-viz: {layer: reporting}}

pressure_page:
  type: flowfit.datasets.text.PageDataset
  filepath: data/08_reporting/${globals:study}/pressure.html
  metadata: {kedro-viz: {layer: reporting}}
