resources:
  - dashboard
  - shop
  - wiki
