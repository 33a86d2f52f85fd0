# Copy to .github/workflows/. It fails a pull request that uses a retired or look-alike address,
# and runs each morning too, because a wallet can be rotated without any commit.
#
# In the repository's settings for Actions, add:
#   the secret ORGMEM_TOKEN     from `orgmem tokens create ci --service`
#   the variable ORGMEM_URL     your server, such as https://memory.example.com
#   the variable ORGMEM_SOURCE  where your orgmem comes from, such as git+https://HOST/orgmem@TAG
#
# A clone does not know what `orgmem bind` chose on a laptop. If this repository is bound to a
# project, add --project NAME to both commands below.
name: orgmem

on:
  pull_request:
  schedule:
    - cron: "17 6 * * *"

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: pip install "$ORGMEM_SOURCE"
        env:
          ORGMEM_SOURCE: ${{ vars.ORGMEM_SOURCE }}
      - run: |
          orgmem check --format github
          orgmem sync AGENTS.md --check
        env:
          ORGMEM_URL: ${{ vars.ORGMEM_URL }}
          ORGMEM_TOKEN: ${{ secrets.ORGMEM_TOKEN }}
