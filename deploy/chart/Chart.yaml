apiVersion: v2
name: electorate
description: A Dask cluster that refits election models every night and publishes Parquet to a bucket
type: application
version: 0.1.0
appVersion: 0.1.0
# A Job's podFailurePolicy is on by default from 1.26, and a CronJob's timeZone is stable from 1.27.
kubeVersion: ">=1.27.0-0"
