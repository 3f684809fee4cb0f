# Enters a container's tree from new process and mount namespaces, and runs the variables and command that follow.
set -e
tree=$1 work=$2 user=$3 read_only=$4 machine=$5
shift 5

mount --bind "$tree" "$tree"
if $read_only; then
  mount -o remount,bind,ro "$tree"
fi
mount -t proc proc "$tree/proc"
mount -t tmpfs tmp "$tree/tmp"
mount -t tmpfs -o mode=1777 other "$tree/mnt"
mount --rbind /dev "$tree/dev"
mount --bind "$work" "$tree/workspace"
cd "$tree"

# Linux gives no user namespace in a chroot, as Docker's seccomp profile gives none. Nor is the tree a chroot once it is "/".
capabilities=-all,+chown,+dac_override,+fowner,+fsetid,+kill,+setgid,+setuid,+setpcap,+net_bind_service,+sys_chroot
if $machine; then
  mount --move . /
  capabilities=+all
fi
exec setpriv --bounding-set "$capabilities" chroot --userspec="$user:$user" . env -i -C /workspace "$@"
