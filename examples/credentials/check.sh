# Stands in for a smoke test. reckon masks the password in what this prints.
echo "the password $PASSWORD has ${#PASSWORD} characters"
echo "the certificate is good until $EXPIRES"
