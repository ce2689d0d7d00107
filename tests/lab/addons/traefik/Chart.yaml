apiVersion: v2
name: traefik
description: Stands in for Traefik's own chart, which the lab cannot download, and reads the same values.
version: 1.0.0
