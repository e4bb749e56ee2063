env:
  BANNER: This is staging
