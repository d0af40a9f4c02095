apiVersion: v2
name: recallwatch
description: Pages when a classifier's recall falls below its business floor
type: application
version: 0.1.0
appVersion: "0.1.0"
