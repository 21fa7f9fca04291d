tasks: 1
lengths: {short: 3, long: 8}
policies: [drop_oldest]
limits: [900]
