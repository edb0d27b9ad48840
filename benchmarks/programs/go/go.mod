module benchmarks/status

go 1.24

require wkflow v0.0.0

replace wkflow => ../../../go
