module wkflow

go 1.24
