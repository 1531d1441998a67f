# Copy this to .github/workflows/occupancy.yml, and set the repository's variable PTXFIT_URL to
# where pip finds ptxfit, such as git+https://HOST/PATH/ptxfit@COMMIT.
name: Occupancy
on:
  pull_request:
  push:
    branches: [main]
permissions:
  contents: read
  security-events: write # For the last step alone.
jobs:
  occupancy:
    runs-on: ubuntu-latest
    env:
      # With --register-source ptxas, the gate fails if the runner has no ptxas.
      # A folder that has PTX gives only that: then name the .cu files too, as in `. src/*.cu`.
      CHECK: ptxfit check . --register-source ptxas
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - name: Install
        env:
          PTXFIT_URL: ${{ vars.PTXFIT_URL }}
        # Pin the toolkit to the one that wrote the baseline.
        run: pip install "ptxfit[nvcc] @ $PTXFIT_URL" "cuda-toolkit==13.0.*"
      - name: Check
        run: $CHECK --format github
      - name: Summarise
        if: ${{ !cancelled() }}
        # The tools' answers are cached by now. Status 1 only repeats the verdict above.
        run: |
          $CHECK --format markdown >> "$GITHUB_STEP_SUMMARY" || test $? = 1
          $CHECK --format sarif > ptxfit.sarif || test $? = 1
      # Leave this out where the repository has no code scanning.
      - uses: github/codeql-action/upload-sarif@v4
        if: ${{ !cancelled() && hashFiles('ptxfit.sarif') != '' }}
        with:
          sarif_file: ptxfit.sarif
          category: ptxfit
