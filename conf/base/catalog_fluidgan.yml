_in_memory: &in_memory
  type: MemoryDataset
  copy_mode: assign

cavity_cases:
  <<: *in_memory
  metadata: {kedro-viz: {layer: intermediate}}

simulations:
  <<: *in_memory
  metadata: {kedro-viz: {layer: intermediate}}

cases_on_one_mesh:
  <<: *in_memory
  metadata: {kedro-viz: {layer: intermediate}}

gridded_cases:
  <<: *in_memory
  metadata: {kedro-viz: {layer: intermediate}}

sound_cases:
  <<: *in_memory
  metadata: {kedro-viz: {layer: intermediate}}

cases:
  type: flowfit.datasets.archive.ArchiveDataset
  filepath: data/05_model_input/${globals:study}/cases.safetensors
  metadata: {kedro-viz: {layer: primary}}

input_encoding:
  type: flowfit.datasets.archive.ArchiveDataset
  filepath: data/05_model_input/${globals:study}/encoding.safetensors
  metadata: {kedro-viz: {layer: model_input}}

reduced_basis:
  type: flowfit.datasets.archive.ArchiveDataset
  filepath: data/02_intermediate/${globals:study}/reduced_basis.safetensors
  metadata: {kedro-viz: {layer: models}}

generator_trial:
  type: flowfit.datasets.archive.ArchiveDataset
  filepath: data/02_intermediate/${globals:study}/generator_trial.safetensors
  metadata: {kedro-viz: {layer: models}}

fluidgan_networks:
  type: flowfit.datasets.archive.ArchiveDataset
  filepath: data/02_intermediate/${globals:study}/fluidgan_networks.safetensors
  metadata: {kedro-viz: {layer: models}}

blend_weights:
  type: flowfit.datasets.archive.ArchiveDataset
  filepath: data/02_intermediate/${globals:study}/blend_weights.safetensors
  metadata: {kedro-viz: {layer: models}}

surrogate:
  type: flowfit.datasets.library.LibraryDataset
  filepath: data/06_models/${globals:study}/surrogate.safetensors
  writer: flowfit.surrogates.model_file.save_surrogate
  reader: flowfit.surrogates.model_file.load_surrogate
  metadata: {kedro-viz: {layer: models}}

question_template:
  type: flowfit.datasets.library.LibraryDataset
  filepath: data/06_models/${globals:study}/questions
  writer: flowfit.surrogates.asking.template.write_template
  reader: flowfit.formats.listing.list_source
  metadata: {kedro-viz: {layer: models}}

test_errors:
  type: flowfit.datasets.archive.ArchiveDataset
  filepath: data/02_intermediate/${globals:study}/test_errors.safetensors
  metadata: {kedro-viz: {layer: model_output}}

test_examples:
  type: flowfit.datasets.archive.ArchiveDataset
  filepath: data/02_intermediate/${globals:study}/test_examples.safetensors
  metadata: {kedro-viz: {layer: model_output}}

fluidgan_summary:
  type: flowfit.datasets.text.JSONDataset
  filepath: data/08_reporting/${globals:study}/fluidgan.json
  metadata: {kedro-viz: {layer: reporting}}

next_cases:
  type: flowfit.datasets.optional.OptionalDataset
  dataset:
    type: flowfit.datasets.text.TableDataset
    filepath: data/08_reporting/${globals:study}/next_cases.csv
  metadata: {kedro-viz: {layer: reporting}}

fluidgan_figures:
  type: flowfit.datasets.figures.FiguresDataset
  filepath: data/08_reporting/${globals:study}/fluidgan_figures
  preview: typical_case
  metadata: {kedro-viz: {layer: reporting}}

fluidgan_page:
  type: flowfit.datasets.text.PageDataset
  filepath: data/08_reporting/${globals:study}/fluidgan.html
  metadata: {kedro-viz: {layer: reporting}}

saved_surrogate:
  type: flowfit.datasets.library.LibraryDataset
  filepath: data/06_models/${globals:model}/surrogate.safetensors
  writer: flowfit.surrogates.model_file.save_surrogate
  reader: flowfit.surrogates.model_file.load_surrogate
  missing: Train it with --pipeline=fluidgan, or set model to the study that did.
  metadata: {kedro-viz: {layer: models}}

questions:
  <<: *in_memory
  metadata: {kedro-viz: {layer: models}}

prediction:
  type: flowfit.datasets.optional.OptionalDataset
  dataset:
    type: flowfit.datasets.netcdf.NetCDFDataset
    filepath: data/07_model_output/${globals:study}/prediction.nc
  metadata: {kedro-viz: {layer: model_output}}

cells:
  type: flowfit.datasets.optional.OptionalDataset
  dataset:
    type: flowfit.datasets.netcdf.NetCDFDataset
    filepath: data/07_model_output/${globals:study}/cells.nc
  metadata: {kedro-viz: {layer: model_output}}

paraview_files:
  type: flowfit.datasets.optional.OptionalDataset
  dataset:
    type: flowfit.datasets.library.LibraryDataset
    filepath: data/07_model_output/${globals:study}/paraview
    writer: flowfit.surrogates.asking.answers.write_meshes
    reader: flowfit.formats.listing.list_source
  metadata: {kedro-viz: {layer: model_output}}

predicted_outputs:
  type: flowfit.datasets.optional.OptionalDataset
  dataset:
    type: flowfit.datasets.text.TableDataset
    filepath: data/07_model_output/${globals:study}/outputs.csv
  metadata: {kedro-viz: {layer: model_output}}

study_cases:
  <<: *in_memory
  metadata: {kedro-viz: {layer: primary}}

fullest_cell:
  <<: *in_memory
  metadata: {kedro-viz: {layer: models}}

cell_errors:
  <<: *in_memory
  metadata: {kedro-viz: {layer: model_output}}

fluidgan_study_results:
  type: flowfit.datasets.text.JSONDataset
  filepath: data/08_reporting/${globals:study}/fluidgan_studies.json
  metadata: {kedro-viz: {layer: reporting}}

fluidgan_study_figures:
  type: flowfit.datasets.figures.FiguresDataset
  filepath: data/08_reporting/${globals:study}/fluidgan_study_figures
  preview: amount_of_data
  metadata: {kedro-viz: {layer: reporting}}

fluidgan_study_page:
  type: flowfit.datasets.text.PageDataset
  filepath: data/08_reporting/${globals:study}/fluidgan_studies.html
  metadata: {kedro-viz: {layer: reporting}}
