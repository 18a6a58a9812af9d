# Copy this to .github/workflows/platform.yml. docs/teams.md explains it, and lists its secrets.
name: platform

on:
  pull_request:
  push:
    branches: [main]
  schedule:
    - cron: "17 4 * * *" # More often than the shortest age or overlap of a secret.
  workflow_dispatch:
    inputs:
      unlock:
        description: Remove the stack's lock. Without this, the repair shows whose it is and stops.
        type: boolean
        default: false

permissions:
  contents: read

# GitHub keeps one waiting run in a group, and cancels it for the next. So deployments wait in one group, and rotations
# and repairs in another. Only the first of each goes on to the group of the job `update`, where none is displaced.
concurrency:
  group: >-
    ${{ github.event_name == 'pull_request' && format('preview-{0}', github.ref)
    || github.event_name == 'push' && 'deployments' || 'upkeep' }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

env:
  STACK: prod
  CLI_VERSION: 3.277.0 # Of Pulumi. Some releases have broken S3 backends, so try a new one on a spare stack first.
  POLICY: policy # With Croft as a package: node_modules/pulumi-croft/policy
  PULUMI_BACKEND_URL: s3://acme-state?endpoint=https://s3.acme.example&region=us-east-1&s3ForcePathStyle=true&profile=croft-state
  PULUMI_SKIP_UPDATE_CHECK: "true"
  AWS_EC2_METADATA_DISABLED: "true"

jobs:
  preview:
    # A pull request from a fork gets no secrets.
    if: github.event_name == 'pull_request' && github.event.pull_request.head.repo.full_name == github.repository
    runs-on: ubuntu-latest
    env:
      PULUMI_CONFIG_PASSPHRASE: ${{ secrets.PULUMI_CONFIG_PASSPHRASE }}
      HCLOUD_TOKEN: ${{ secrets.HCLOUD_TOKEN }}
      # The keys that the config reads. The state's bucket has its own, in the profile.
      AWS_ACCESS_KEY_ID: ${{ secrets.S3_ACCESS_KEY }}
      AWS_SECRET_ACCESS_KEY: ${{ secrets.S3_SECRET_KEY }}
      BACKUP_ACCESS_KEY: ${{ secrets.BACKUP_ACCESS_KEY }}
      BACKUP_SECRET_KEY: ${{ secrets.BACKUP_SECRET_KEY }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with: { node-version: 22 }
      - uses: pulumi/actions@v6 # With no command, it installs the CLI.
        with:
          pulumi-version: ${{ env.CLI_VERSION }}
      - run: npm ci
      - name: Write the credentials
        env:
          STATE_ACCESS_KEY: ${{ secrets.STATE_ACCESS_KEY }}
          STATE_SECRET_KEY: ${{ secrets.STATE_SECRET_KEY }}
          KUBECONFIG_TEXT: ${{ secrets.KUBECONFIG }}
        run: |
          umask 077
          printf '[croft-state]\naws_access_key_id=%s\naws_secret_access_key=%s\n' \
            "$STATE_ACCESS_KEY" "$STATE_SECRET_KEY" >"$RUNNER_TEMP/aws"
          printf '%s\n' "$KUBECONFIG_TEXT" >"$RUNNER_TEMP/kubeconfig"
          printf '%s\n' "AWS_SHARED_CREDENTIALS_FILE=$RUNNER_TEMP/aws" "KUBECONFIG=$RUNNER_TEMP/kubeconfig" >>"$GITHUB_ENV"
      - name: Preview
        run: pulumi preview --stack "$STACK" --policy-pack "$POLICY" --diff --non-interactive

  # Build your image here, in any way, and tag it with the commit.
  image:
    if: github.event_name == 'push'
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - env:
          REGISTRY_TOKEN: ${{ secrets.REGISTRY_TOKEN }}
        run: |
          printf '%s' "$REGISTRY_TOKEN" | docker login registry.example --username deploy --password-stdin
          docker build --tag "registry.example/shop:$GITHUB_SHA" .
          docker push "registry.example/shop:$GITHUB_SHA"

  update:
    needs: image
    # Where no image is built, GitHub would skip this too. always() would let nobody cancel it.
    if: ${{ !cancelled() && github.ref == 'refs/heads/main' && contains(fromJSON('["success", "skipped"]'), needs.image.result) }}
    runs-on: ubuntu-latest
    concurrency:
      group: stack-prod
      cancel-in-progress: false
    env:
      PULUMI_CONFIG_PASSPHRASE: ${{ secrets.PULUMI_CONFIG_PASSPHRASE }}
      HCLOUD_TOKEN: ${{ secrets.HCLOUD_TOKEN }}
      AWS_ACCESS_KEY_ID: ${{ secrets.S3_ACCESS_KEY }}
      AWS_SECRET_ACCESS_KEY: ${{ secrets.S3_SECRET_KEY }}
      BACKUP_ACCESS_KEY: ${{ secrets.BACKUP_ACCESS_KEY }}
      BACKUP_SECRET_KEY: ${{ secrets.BACKUP_SECRET_KEY }}
    steps:
      - uses: actions/checkout@v5
        with:
          # A rotation that has waited for a deployment must not bring back the config from before it.
          ref: ${{ github.event_name == 'push' && github.sha || 'main' }}
      - uses: actions/setup-node@v5
        with: { node-version: 22 }
      - uses: pulumi/actions@v6
        with:
          pulumi-version: ${{ env.CLI_VERSION }}
      - run: npm ci
      - name: Write the credentials
        env:
          STATE_ACCESS_KEY: ${{ secrets.STATE_ACCESS_KEY }}
          STATE_SECRET_KEY: ${{ secrets.STATE_SECRET_KEY }}
          KUBECONFIG_TEXT: ${{ secrets.KUBECONFIG }}
        run: |
          umask 077
          printf '[croft-state]\naws_access_key_id=%s\naws_secret_access_key=%s\n' \
            "$STATE_ACCESS_KEY" "$STATE_SECRET_KEY" >"$RUNNER_TEMP/aws"
          printf '%s\n' "$KUBECONFIG_TEXT" >"$RUNNER_TEMP/kubeconfig"
          printf '%s\n' "AWS_SHARED_CREDENTIALS_FILE=$RUNNER_TEMP/aws" "KUBECONFIG=$RUNNER_TEMP/kubeconfig" >>"$GITHUB_ENV"

      - name: Deploy
        if: github.event_name == 'push'
        env:
          # The config has `tag: ${env:WEB_TAG:}`. Everywhere else it is empty, which keeps what is deployed.
          WEB_TAG: ${{ github.sha }}
        run: exec pulumi up --stack "$STACK" --policy-pack "$POLICY" --yes --non-interactive

      - name: Rotate
        if: github.event_name == 'schedule'
        run: exec pulumi up --stack "$STACK" --policy-pack "$POLICY" --yes --non-interactive

      - name: Repair
        if: github.event_name == 'workflow_dispatch'
        env:
          UNLOCK: ${{ inputs.unlock && 'yes' || '' }}
        run: npx croft repair --stack "$STACK" --copy "$RUNNER_TEMP/state.json" ${UNLOCK:+--yes} </dev/null

      - name: Keep the state from before the repair
        if: ${{ !cancelled() && github.event_name == 'workflow_dispatch' }}
        uses: actions/upload-artifact@v4
        with:
          name: state-before-repair
          path: ${{ runner.temp }}/state.json
          if-no-files-found: ignore
          retention-days: 7
