# Sourced by the other scripts, from the top of the repository.

# environment FOLDER PINS REQUIREMENT...: make a virtual environment, or bring it up to date.
environment() {
  local folder=$1 pins=$2
  shift 2
  local wanted
  wanted=$(cat pyproject.toml "$pins" | cksum)" $PWD $*"
  if [ "$(cat "$folder/installed" 2>/dev/null)" != "$wanted" ]; then
    echo "Installing into $folder ..."
    "${PYTHON:-python3}" -m venv "$folder"
    "$folder/bin/python" -m pip install --quiet --constraint "$pins" "$@"
    echo "$wanted" >"$folder/installed"
  fi
}
