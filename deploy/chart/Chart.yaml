apiVersion: v2
name: dask-diffhub
description: One diffhub command as a DaskJob, on a cluster that ends with it. Needs the Dask operator.
type: application
version: 0.2.0
appVersion: 0.2.0
