"""The text exports of PIV programs and of COMSOL, a module for each program."""
