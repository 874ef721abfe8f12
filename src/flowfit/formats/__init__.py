"""Other programs' files to fields.

The outside uses `listing`, `settings`, `samples` (vector files and CFD exports), `velocity` (our
own PIV's result), `images` and `sweeps`. A new format is a module in `vendors`, `meshes` or
`arrays` that returns `export.Export`s, and a line in `readers`.
"""
