env:
  API_URL: http://api
