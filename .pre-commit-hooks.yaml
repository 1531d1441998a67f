- id: ptxfit
  name: ptxfit (PTX)
  description: Fails on a kernel that loses occupancy or spills more.
  entry: ptxfit check --allow-empty
  language: python
  additional_dependencies: [".[cuda]"]
  files: \.ptx$
  require_serial: true # It uses every core itself.
- id: ptxfit-cuda
  name: ptxfit (CUDA)
  description: The same for CUDA source, which it compiles with nvcc.
  entry: ptxfit check --allow-empty
  language: python
  additional_dependencies: [".[nvcc]"]
  files: \.cu$
  require_serial: true
