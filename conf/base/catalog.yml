# Each pipeline's own datasets are in the catalog_*.yml beside this file.

source:
  type: flowfit.datasets.source.SourceDataset
  location: ${globals:source}
  metadata: {kedro-viz: {layer: raw}}
