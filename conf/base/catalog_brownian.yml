_in_memory: &in_memory
  type: MemoryDataset
  copy_mode: assign

bead_experiment:
  <<: *in_memory
  metadata: {kedro-viz: {layer: intermediate}}

bead_spots:
  <<: *in_memory
  metadata: {kedro-viz: {layer: primary}}

bead_walks:
  <<: *in_memory
  metadata: {kedro-viz: {layer: model_input}}

bead_measurement:
  <<: *in_memory
  metadata: {kedro-viz: {layer: model_output}}

beads:
  type: flowfit.datasets.archive.ArchiveDataset
  filepath: data/07_model_output/${globals:study}/beads.safetensors
  metadata: {kedro-viz: {layer: model_output}}

bead_figures:
  type: flowfit.datasets.figures.FiguresDataset
  filepath: data/08_reporting/${globals:study}/bead_figures
  preview: tracks
  metadata: {kedro-viz: {layer: reporting}}
