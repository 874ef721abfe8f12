"""Solvers' meshes with their fields: VTK files and OpenFOAM cases."""
