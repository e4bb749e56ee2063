# A first stack, which needs nothing but Go:
#
#   go run ./cmd/reckon apply -s hello -f examples/hello -y
#
# Paths are relative to this file, so it writes to examples/hello/out.
resources:
  - id: settings
    type: Local
    attributes:
      kind: File
      path: out/settings.ini
      content: |
        host = localhost
        port = 8080

  - id: toolchain
    type: Local
    attributes:
      kind: Command
      run: [go, version]
      repeatable: true # if a crash hides its end, just run it again

  - id: greeting
    type: Local
    attributes:
      kind: File
      path: out/hello.txt
      # A reference makes this file wait for what it names.
      content: |
        Hello from reckon.
        The settings are in ${reckon:settings.path}.
        This machine has ${reckon:toolchain.stdout}.
