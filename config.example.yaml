# Sinan's settings, at their defaults. Use a copy with: sinan serve --config config.yaml
# Flags beat the environment, which beats this file. An unknown setting is an error.

# Where to listen. Sinan speaks plain HTTP: put TLS in front before opening it to a network.
host: 127.0.0.1 # SINAN_HOST, --host
port: 8700 # SINAN_PORT, --port; 0 takes any free port

# Processes that answer requests. Each can use a core, and has caches and models of its own.
workers: 1 # SINAN_WORKERS, --workers

# The folder of the SQLite store, on a local disk. Empty: the platform's user data folder.
data_dir: # SINAN_DATA_DIR, --data-dir

# PostgreSQL in place of SQLite, as postgresql://user:password@host/database. Any number of
# replicas may share it. It needs the postgres extra.
database_url: # SINAN_DATABASE_URL
# If database_url leads to a pooler in transaction mode: the same database without it, for the few
# connections that need a session.
database_direct_url: # SINAN_DATABASE_DIRECT_URL
# The most connections that each worker opens to database_url for its reads and writes.
database_pool_size: 30 # SINAN_DATABASE_POOL_SIZE
# Sinan's tables have a schema of their own, so the database may be Honcho's.
database_schema: sinan # SINAN_DATABASE_SCHEMA

# The key that creates workspaces. Setting it replaces the stored one.
# Empty: the stored one stays, and at first start one is made and shown once.
admin_key: # SINAN_ADMIN_KEY

# A key that reads /metrics and nothing else. Empty: only the admin key does.
metrics_key: # SINAN_METRICS_KEY

# debug adds a line for every request. No level logs record text or keys.
log_level: info # SINAN_LOG_LEVEL: debug, info, warning or error
log_format: # SINAN_LOG_FORMAT: json or text. Empty: text on a terminal, otherwise json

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
  # Search by meaning as well as by words: see docs/models.md. Blank means true if the
  # `models` extra is installed or embedder_url is set.
  enabled: # SINAN_MODELS__ENABLED
  # A sentence-transformers model, by its name on Hugging Face or as a folder.
  embedder: ibm-granite/granite-embedding-97m-multilingual-r2 # SINAN_MODELS__EMBEDDER
  # An OpenAI-compatible API to ask for that model instead, such as http://localhost:11434/v1.
  # Every record, private ones included, and every query is then sent there.
  embedder_url: # SINAN_MODELS__EMBEDDER_URL
  embedder_api_key: # SINAN_MODELS__EMBEDDER_API_KEY
  # Put before each query and each record, as E5 models need. Blank means the model's own.
  query_prefix: # SINAN_MODELS__QUERY_PREFIX
  document_prefix: # SINAN_MODELS__DOCUMENT_PREFIX
  # Whether verify asks a model about wording that it cannot settle: see docs/claims.md.
  entailment: true # SINAN_MODELS__ENTAILMENT
  # That model: a natural language inference classifier, by name or as a folder.
  entailer: MoritzLaurer/mDeBERTa-v3-base-xnli-multilingual-nli-2mil7 # SINAN_MODELS__ENTAILER
  # Threads for one run of a model.
  threads: 1 # SINAN_MODELS__THREADS
  # Where converted models are kept. Blank means the platform's user cache folder.
  cache_dir: # SINAN_MODELS__CACHE_DIR

llm:
  # An OpenAI-compatible API, such as http://localhost:11434/v1, and the model to ask there. It
  # judges what Sinan cannot: see docs/llm.md. Memories, private ones included, and claims go there.
  # So do the messages of a workspace that switches on learning.
  url: # SINAN_LLM__URL
  model: # SINAN_LLM__MODEL
  api_key: # SINAN_LLM__API_KEY
  # How long verify waits for it, and how long a question in the background does.
  verify_seconds: 8 # SINAN_LLM__VERIFY_SECONDS
  timeout_seconds: 60 # SINAN_LLM__TIMEOUT_SECONDS
  # The tokens that one workspace may use in a day, by UTC.
  daily_tokens: 1000000 # SINAN_LLM__DAILY_TOKENS
  # Where learning is on, how long a new message waits for others to share its prompt.
  learn_after_seconds: 60 # SINAN_LLM__LEARN_AFTER_SECONDS

events:
  # An event is dropped after this long, or when its peer has this many newer ones.
  retention_days: 30 # SINAN_EVENTS__RETENTION_DAYS
  kept_for_a_peer: 100000 # SINAN_EVENTS__KEPT_FOR_A_PEER

webhooks:
  # The only hosts that webhooks may go to, each as host or host:port. In a variable: a, b.
  allowed_hosts: [] # SINAN_WEBHOOKS__ALLOWED_HOSTS
  timeout_seconds: 10 # SINAN_WEBHOOKS__TIMEOUT_SECONDS
  # How often an event is posted before it goes to the failed list.
  attempts: 15 # SINAN_WEBHOOKS__ATTEMPTS
  # The wait doubles after each attempt, up to an hour. A receiver's Retry-After may lengthen it.
  first_retry_seconds: 1 # SINAN_WEBHOOKS__FIRST_RETRY_SECONDS

cors:
  # The web pages that may call Sinan from a browser, each as https://app.example.com, or "*" for
  # all. /mcp refuses any other Origin. In a variable: a JSON list, or a, b.
  origins: [] # SINAN_CORS__ORIGINS

audit:
  # How long the log says who was served which record. Changes of access are kept for good.
  served_days: 90 # SINAN_AUDIT__SERVED_DAYS

limits:
  # For each key, in each worker. An idle key may send ten seconds' worth at once.
  requests_per_second: 1000 # SINAN_LIMITS__REQUESTS_PER_SECOND
  # A larger request body is refused before it is read.
  body_bytes: 16777216 # SINAN_LIMITS__BODY_BYTES
  # Event streams and long polls that one peer may have open.
  streams_for_a_peer: 256 # SINAN_LIMITS__STREAMS_FOR_A_PEER
  # Requests being answered at once by each process, not counting streams and waiting long polls.
  # One workspace may have a quarter of them, and one key an eighth.
  open_requests: 4096 # SINAN_LIMITS__OPEN_REQUESTS
  # The bytes of their bodies, shared in the same way. Bodies up to 16 KiB do not count.
  open_body_bytes: 268435456 # SINAN_LIMITS__OPEN_BODY_BYTES
  # A key is refused while one of its requests has waited behind this much of the key's own work.
  queue_seconds: 10 # SINAN_LIMITS__QUEUE_SECONDS
  # The time allowed for each 256 KiB of a request's body to arrive.
  body_seconds: 30 # SINAN_LIMITS__BODY_SECONDS
  # Open connections in each worker, or fewer if the limit on open files has no room for them.
  connections: 10000 # SINAN_LIMITS__CONNECTIONS
  # How long a connection may take over a request's headers, or leave its answer unread.
  stalled_seconds: 30 # SINAN_LIMITS__STALLED_SECONDS
