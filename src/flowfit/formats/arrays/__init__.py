"""Binary files of named arrays: HDF5, MATLAB and NetCDF."""
