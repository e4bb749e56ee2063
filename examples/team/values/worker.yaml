env:
  API_URL: http://api
  QUEUE: orders
