# The settings that describe the data and the run. Give your own in conf/local/parameters.yml or
# with --params. A quantity is a bare number in SI or a number with a unit: 5 ms, 41 um, 1 g/cm^3.
# A calibration may carry its standard uncertainty, which enters a viscosity's interval: 41 um ± 0.5%.

# A file, folder or glob. Not given: built-in data with a known answer.
source: null
# The built-in recording that stands in for a source: decaying_water or microchannel.
example: decaying_water
# Names the result folders and the MLflow run. Not given: demo, microchannel for that example, or
# the source's name.
study: null
# For fluidgan_predict: the study that trained the surrogate. Needed with a source; else demo.
model: null
# Seeds the built-in data and the training. The same seed repeats a run.
seed: 0
# local for all of this machine's cores, or a Dask scheduler's address.
executor: local

# Time between the two frames of a pair. Needed for a viscosity; without it piv reports per frame.
dt: null
# Length of one pixel in the flow. Needed for a viscosity; without it piv reports pixels.
pixel_size: null
# pairs (1-2, 3-4), consecutive (1-2, 2-3) or stacked (A above B in one image). Needed unless A/B
# file names, two-page files or there being two frames settle it.
sequencing: null
# ascending or descending: whether the images' names run forwards or backwards in time. Needed where
# a dash may be a minus sign (Img-001), and for two frames whose names do not count.
frame_order: null
# Time between successive fields. Not given: dt for consecutive frames; else times are unknown,
# and only a flow shown to be steady gets a viscosity.
field_interval: null
# Of the fluid; 1 for dimensionless data or a pressure already divided by it. Needed by pressure,
# to convert between dynamic and kinematic viscosity, and where the source holds a pressure whose unit does not settle it.
density: null
# false fits the velocity alone, even if the source has a pressure.
use_pressure: true
# A known kinematic viscosity. Needed by pressure; viscosity takes it for the pressure where the data
# identify none. It is never reported as measured.
assumed_viscosity: null
# A planar flow's drag on its floor per unit velocity, in 1/s; 0 declares none. Not given: viscosity
# measures it, and pressure takes 0.
friction: null
# true declares that a parallel flow is not a pipe's mid-plane. Else it gets no viscosity.
planar: false
# Of the fluid, such as 23 degC. Needed for a viscosity from beads.
temperature: null
# Of one frame. A viscosity from beads does not need it, but can be a little sharper with it.
exposure: null

beads:
  # The tracers' mean diameter. Needed by brownian; with it, piv_viscosity measures the beads too.
  diameter: null
  # Of the image plane above the nearest wall. Not given: channel.focal_height, or far from any wall.
  height: null

units:
  # Of the coordinates in a file that states none, such as mm or px.
  length: null
  # Of the times in a file that states none, such as ms.
  time: null
  # Of the velocities in a file that states none, such as mm/s or px/frame.
  velocity: null
  # Of the pressure in a file that states none, such as kPa, or m^2/s^2 for a kinematic one.
  pressure: null

# The values of a flag, mask or status column that mark a valid vector: 0, or 1 3. Needed where the
# file does not show it.
valid_flag: null
# The order of an HDF5 or MATLAB array's axes, such as tyx. Needed where they are equally long and
# unnamed.
axes: null
# The file's own names for x, y, z, t, u, v, w, p, uncertainty, temperature or a Reynolds stress (uu,
# uv, u_rms and so on), where they are unusual: columns.u=Vel_A.
columns: {}

nd2:
  # Which channel of a Nikon ND2 file, by name or counted from 1. Needed if it has several.
  channel: null
  # Which height of a z stack, counted from 1. Needed if the file has several.
  height: null
  # Which stage position, counted from 1. Needed if the file has several.
  position: null

channel:
  # Depth of a rectangular microchannel, along the line of sight. One channel setting needs all.
  depth: null
  # Its width.
  width: null
  # Its measured pressure drop per length.
  pressure_gradient: null
  # Height of the image plane above its floor.
  focal_height: null
  # Distance of the view's centre from its axis.
  offset: null
