# They run the orgmem that is installed, so they use your login and this repository's binding.
- id: orgmem-check
  name: orgmem check
  description: Find retired and look-alike addresses, and replaced URLs.
  entry: orgmem check
  language: system
  types: [file]
  require_serial: true

- id: orgmem-sync
  name: orgmem sync
  description: Keep the team's rules in AGENTS.md up to date.
  entry: orgmem sync
  args: [AGENTS.md]
  language: system
  pass_filenames: false
  always_run: true
