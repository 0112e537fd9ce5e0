apiVersion: v2
name: panels
version: 1.0.0
