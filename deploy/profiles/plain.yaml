# The least that most sites ask for. Use it with `hpcnet submit --profile FILE`, or set HPCNET_PROFILE.
partition: compute
account: my-lab
time: 4:00:00
