"""What each program means by its export, whether that is a table, a Tecplot or a VTK file.

A PIV program's module has a `MARK` that finds it in an export's remarks, and `interpret`, which
returns the export with that program's units, flags, axes and times.
"""
