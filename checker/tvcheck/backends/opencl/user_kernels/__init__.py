"""The backend behind `--kernels DIR`: a vendor's own OpenCL kernels, each described in YAML."""
