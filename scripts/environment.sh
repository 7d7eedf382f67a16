# Sourced by the other scripts, from the top of the repository.

# environment FOLDER PINS REQUIREMENT...: make a virtual environment, or bring it up to date.
environment() {
  local folder=$1 pins=$2
  shift 2
  local wanted
  wanted=$(cat pyproject.toml "$pins" | cksum)" $PWD $*"
  if [ "$(cat "$folder/installed" 2>/dev/null)" != "$wanted" ]; then
    echo "Installing into $folder: $*"
    [[ $* != *train* ]] || warn_of_cuda
    "${PYTHON:-python3}" -m venv "$folder"
    "$folder/bin/python" -m pip install ${CI:+--quiet} --constraint "$pins" "$@"
    echo "$wanted" >"$folder/installed"
  fi
}

warn_of_cuda() {
  if [ "$(uname -s)" = Linux ] && ! command -v nvidia-smi >/dev/null; then
    echo "This includes torch, whose default build for Linux downloads about 3 GB of CUDA libraries."
    echo "No GPU was found. For the CPU build, of about 200 MB, press Ctrl-C, and run this again with"
    echo "PIP_EXTRA_INDEX_URL set to the CPU index that PyTorch's install page gives."
  fi
}
