agent_profile: b
other: "1.10"
