// what: Paths go through Rust's containers and smart pointers, and a cycle of Rc is named.
// owns: STATE.items[].payload=10100, STATE.boxed.payload=1020, STATE.shared.payload=1030
// owns: STATE.by_name[].payload=10400, STATE.by_name[key]=1000, STATE.sorted[].payload=52500
// owns: STATE.maybe.payload=1060, STATE.queue[].payload=10700, STATE.slice[].payload=2160
// owns: STATE.event.Loaded.0.payload=1090, LOCAL.payload=1100
// nothing: STATE.watcher
// ring: Node.next
#![allow(dead_code)]
use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap, VecDeque};
use std::rc::Rc;
use std::sync::{Arc, Mutex, Weak};

struct Item { id: u64, payload: Vec<u8> }
enum Event { Idle, Loaded(Box<Item>) }
struct State {
    items: Vec<Item>,
    boxed: Box<Item>,
    shared: Arc<Item>,
    watcher: Weak<Item>,
    by_name: HashMap<String, Item>,
    sorted: BTreeMap<u32, Item>,
    maybe: Option<Box<Item>>,
    queue: VecDeque<Item>,
    slice: Box<[Item]>,
    event: Event,
}
struct Node { id: u64, next: RefCell<Option<Rc<Node>>> }

static STATE: Mutex<Option<State>> = Mutex::new(None);
thread_local!(static LOCAL: RefCell<Option<std::mem::ManuallyDrop<Rc<Item>>>> = RefCell::new(None));

fn item(size: usize) -> Item { Item { id: 1, payload: vec![1; size] } }

#[inline(never)]
fn tie() {
    let first = Rc::new(Node { id: 1, next: RefCell::new(None) });
    let second = Rc::new(Node { id: 2, next: RefCell::new(Some(first.clone())) });
    *first.next.borrow_mut() = Some(second);
    unsafe { std::ptr::read_volatile(&Rc::as_ptr(&first)) };
}

fn main() {
    for _ in 0..50 { tie(); }
    let shared = Arc::new(item(1030));
    *STATE.lock().unwrap() = Some(State {
        items: (0..10).map(|_| item(1010)).collect(),
        boxed: Box::new(item(1020)),
        watcher: Arc::downgrade(&shared),
        shared,
        by_name: (0..10).map(|i| (i.to_string().repeat(100), item(1040))).collect(),
        sorted: (0..50).map(|i| (i, item(1050))).collect(),
        maybe: Some(Box::new(item(1060))),
        queue: (0..10).map(|_| item(1070)).collect(),
        slice: vec![item(1080), item(1080)].into_boxed_slice(),
        event: Event::Loaded(Box::new(item(1090))),
    });
    LOCAL.with(|local| *local.borrow_mut() = Some(std::mem::ManuallyDrop::new(Rc::new(item(1100)))));
}
