recording:
  type: MemoryDataset
  copy_mode: assign
  metadata: {kedro-viz: {layer: intermediate}}

piv_settings_for_viscosity:
  type: MemoryDataset
  metadata: {kedro-viz: {layer: intermediate}}

velocity:
  type: flowfit.datasets.netcdf.NetCDFDataset
  filepath: data/03_primary/${globals:study}/velocity.nc
  metadata: {kedro-viz: {layer: primary}}

mean_flow:
  type: flowfit.datasets.netcdf.NetCDFDataset
  filepath: data/03_primary/${globals:study}/mean_flow.nc
  metadata: {kedro-viz: {layer: primary}}

mean_table:
  type: flowfit.datasets.text.TableDataset
  filepath: data/08_reporting/${globals:study}/mean_velocity.csv
  metadata: {kedro-viz: {layer: reporting}}

piv_figures:
  type: flowfit.datasets.figures.FiguresDataset
  filepath: data/08_reporting/${globals:study}/piv_figures
  preview: vectors
  metadata: {kedro-viz: {layer: reporting}}

piv_page:
  type: flowfit.datasets.text.PageDataset
  filepath: data/08_reporting/${globals:study}/piv.html
  metadata: {kedro-viz: {layer: reporting}}
