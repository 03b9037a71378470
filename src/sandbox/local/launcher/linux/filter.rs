//! The system calls that a job may not make: those that reach past the sandbox, or deep into the kernel.

use std::collections::BTreeMap;
use std::error::Error;

use seccompiler::SeccompCmpOp::{MaskedEq, Ne};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter, SeccompRule, TargetArch,
};

use crate::sandbox::local::plan::{Mode, Plan};

/// Programs do without these when told that the kernel lacks them. `clone3` and io_uring hide their arguments.
const ABSENT: [i64; 8] = [
    libc::SYS_clone3,
    libc::SYS_io_uring_setup,
    libc::SYS_keyctl,
    libc::SYS_add_key,
    libc::SYS_request_key,
    libc::SYS_bpf,
    libc::SYS_perf_event_open,
    libc::SYS_userfaultfd,
];
/// Without a namespace of their own these would be the host's.
const SHARED_WITH_HOST: [i64; 12] = [
    libc::SYS_shmget,
    libc::SYS_shmat,
    libc::SYS_shmctl,
    libc::SYS_msgget,
    libc::SYS_msgsnd,
    libc::SYS_msgrcv,
    libc::SYS_msgctl,
    libc::SYS_semget,
    libc::SYS_semop,
    libc::SYS_semtimedop,
    libc::SYS_semctl,
    libc::SYS_listen,
];
/// On x86-64 each call has a second number, with this bit set.
const X32: i64 = 0x4000_0000;
const SOCKET_TYPE: u64 = 0xf;

/// An argument's position, and how it compares with a value.
type Test = (u8, SeccompCmpOp, i32);

pub fn apply(plan: &Plan) -> Result<(), Box<dyn Error>> {
    let has_bit = |argument, bit: i32| vec![(argument, MaskedEq(bit.unsigned_abs().into()), bit)];
    let family_is_none_of = |families: &[i32]| families.iter().map(|family| (0, Ne, *family)).collect();
    let mut refused: Vec<(i64, Vec<Test>)> =
        vec![(libc::SYS_unshare, has_bit(0, libc::CLONE_NEWUSER)), (libc::SYS_clone, has_bit(0, libc::CLONE_NEWUSER))];
    if plan.mode == Mode::Namespaces {
        // Other families, such as vsock, pay no heed to network namespaces.
        let families = [libc::AF_UNIX, libc::AF_INET, libc::AF_INET6, libc::AF_NETLINK];
        refused.push((libc::SYS_socket, family_is_none_of(&families)));
    } else {
        // Landlock judges only plain TCP, and only when it connects in the ordinary way.
        refused.push((
            libc::SYS_socket,
            family_is_none_of(if plan.proxy_port.is_some() { &[libc::AF_INET] } else { &[] }),
        ));
        refused.push((libc::SYS_socket, vec![(2, Ne, 0), (2, Ne, libc::IPPROTO_TCP)]));
        for kind in [libc::SOCK_DGRAM, libc::SOCK_RAW] {
            refused.extend(
                [libc::SYS_socket, libc::SYS_socketpair].map(|call| (call, vec![(1, MaskedEq(SOCKET_TYPE), kind)])),
            );
        }
        refused.push((libc::SYS_socket, vec![(1, MaskedEq(SOCKET_TYPE), libc::SOCK_SEQPACKET)]));
        let sends = [(libc::SYS_sendto, 3), (libc::SYS_sendmsg, 2), (libc::SYS_sendmmsg, 3)];
        refused.extend(sends.map(|(call, flags)| (call, has_bit(flags, libc::MSG_FASTOPEN))));
        refused.extend(SHARED_WITH_HOST.map(|call| (call, Vec::new())));
    }
    install(ABSENT.map(|call| (call, Vec::new())).into(), libc::ENOSYS)?;
    install(refused, libc::EACCES)
}

/// A call fails if all the tests of any of its entries hold.
fn install(entries: Vec<(i64, Vec<Test>)>, error: i32) -> Result<(), Box<dyn Error>> {
    let architecture = match () {
        () if cfg!(target_arch = "x86_64") => TargetArch::x86_64,
        () if cfg!(target_arch = "aarch64") => TargetArch::aarch64,
        () if cfg!(target_arch = "riscv64") => TargetArch::riscv64,
        () => return Err("this processor is not supported".into()),
    };
    let mut rules: BTreeMap<i64, Vec<SeccompRule>> = BTreeMap::new();
    for (call, tests) in entries {
        let always = tests.is_empty().then_some((0, MaskedEq(0), 0));
        let conditions = tests.into_iter().chain(always).map(|(argument, comparison, value)| {
            SeccompCondition::new(argument, SeccompCmpArgLen::Dword, comparison, value.unsigned_abs().into())
        });
        let rule = SeccompRule::new(conditions.collect::<Result<_, _>>()?)?;
        for number in [call, call | X32] {
            rules.entry(number).or_default().push(rule.clone());
        }
    }
    let filter =
        SeccompFilter::new(rules, SeccompAction::Allow, SeccompAction::Errno(error.unsigned_abs()), architecture)?;
    Ok(seccompiler::apply_filter(&BpfProgram::try_from(filter)?)?)
}
