#!/bin/sh
# The command of the storm's command workers, of this release and the previous one.

read -r script
member=${SLOTWISE_MEMBER:-0}

# Sets `value` to a field of the script, or to 0.
read_field() {
    value=${script#*\""$1"\": }
    if [ "$value" = "$script" ]; then value=0; else value=${value%%[,\}]*}; fi
}

note() {
    echo "$1 ${2:-0} $SLOTWISE_JOB_ID $SLOTWISE_ATTEMPT $member $SLOTWISE_WORKER $RUNTIME $PROCESS $CUDA_VISIBLE_DEVICES" >>"$JOURNAL"
}

fail() {
    note fail
    exit 1
}

read_field serial
note start "$value"
trap fail TERM

read_field millis
if [ "$value" != 0 ]; then
    sleep "${value}e-3" || fail
    echo "by $SLOTWISE_ATTEMPT/$member" >&2
fi
read_field doomed
[ "$value" != true ] || fail
read_field failures
[ "$SLOTWISE_ATTEMPT" -gt "$value" ] || [ "$member" != 0 ] || fail

note succeed
printf '"%s"' "$SLOTWISE_ATTEMPT/$PROCESS"
