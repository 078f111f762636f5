# Sinan's settings, at their defaults. Use a copy with: sinan serve --config config.yaml
# Flags beat the environment, which beats this file. An unknown setting is an error.

# Where to listen. Sinan speaks plain HTTP: put TLS in front before opening it to a network.
host: 127.0.0.1 # SINAN_HOST, --host
port: 8700 # SINAN_PORT, --port; 0 takes any free port

# The folder of the SQLite store, on a local disk. Empty: the platform's user data folder.
data_dir: # SINAN_DATA_DIR, --data-dir

# The key that creates workspaces. Setting it replaces the stored one.
# Empty: the stored one stays, and at first start one is made and shown once.
admin_key: # SINAN_ADMIN_KEY

log_level: info # SINAN_LOG_LEVEL: debug, info, warning or error

honcho:
  # The Honcho server to forward to, such as http://localhost:8000. Empty: Sinan runs alone.
  url: # SINAN_HONCHO__URL
  # Its admin key, if it has auth on.
  api_key: # SINAN_HONCHO__API_KEY
  # How long to wait for one answer from it.
  timeout_seconds: 30 # SINAN_HONCHO__TIMEOUT_SECONDS
  # The same for a chat answer, which its LLM may take minutes over.
  chat_timeout_seconds: 300 # SINAN_HONCHO__CHAT_TIMEOUT_SECONDS

models:
  # Search needs no model, and none is installed, so true is an error.
  enabled: # SINAN_MODELS__ENABLED

limits:
  # A larger request body is refused before it is read.
  body_bytes: 16777216 # SINAN_LIMITS__BODY_BYTES
