apiVersion: v2
name: pages
version: 1.0.0
