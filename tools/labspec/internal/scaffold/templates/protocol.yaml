protocol:
  max_tokens: 256
  retries: {on: [429, 5xx, transport_error], per_job: 2}
  resend: 2 # a resume may send a lost or refused request again
  min_complete: 0.95 # with a smaller share of complete blocks, the run fails
  # max_cost: 5 # dollars. It needs each model's prices, for a million tokens:
# prices: {my-model: {input: 2, output: 8}}
