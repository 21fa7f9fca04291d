# Small enough for a local model on two cores: make live-local EXPERIMENT=window/small
version: 2
tasks: 3
lengths: {short: 3, long: 8}
policies: [drop_middle]
limits: [900]
protocol:
  max_tokens: 64
  # llama.cpp's own setting, so that a step reads only what is new. Remove it for any other server.
  extra_body: {cache_prompt: true}
