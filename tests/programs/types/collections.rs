// Rust's owning types. The marks give the type of what each line allocates.
use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};
use std::rc::Rc;
use std::sync::Arc;

struct Point { x: f64, y: f64 }
struct Order { id: u64, open: bool }
trait Shape { fn area(&self) -> f64; }
impl Shape for Point { fn area(&self) -> f64 { self.x * self.y } }

#[inline(never)]
fn keep<T>(value: T) {
    unsafe { std::arch::asm!("/* {0} */", in(reg) &value); }
    std::mem::forget(value);
}

fn main() {
    let count = std::env::args().count() + 4;
    keep(Box::new(Order { id: 1, open: true })); /* type: collections::Order */
    let shape: Box<dyn Shape> = Box::new(Point { x: 1.0, y: 2.0 }); /* type: collections::Point */
    keep(shape.area());
    keep(shape);
    let mut points = Vec::new();
    for i in 0..count {
        points.push(Point { x: i as f64, y: 0.0 }); /* type: Vec<collections::Point> */
    }
    keep(points);
    keep(Vec::<u16>::with_capacity(count)); /* type: Vec<u16> */
    keep(vec![0u32; count]); /* type: Vec<u32> */
    keep((0..count as i64).collect::<Vec<i64>>()); /* type: Vec<i64> */
    let mut text = String::from("text"); /* type: String */
    text.push_str("that has to grow to hold this"); /* type: String */
    keep(text.clone()); /* type: String */
    keep(format!("{} {}", text, count)); /* type: String */
    let mut words = Vec::new();
    words.push(text); /* type: Vec<String> */
    keep(words);
    keep(Rc::new(Order { id: 2, open: false })); /* type: Rc<collections::Order> */
    keep(Arc::new(Point { x: 0.0, y: 0.0 })); /* type: Arc<collections::Point> */
    let mut table = HashMap::new();
    table.insert(count as u32, Order { id: 3, open: true }); /* type: HashMap<u32, collections::Order> */
    keep(table.values().filter(|order| order.open && order.id > 0).count());
    keep(table);
    let mut set = HashSet::new();
    set.insert(count as u8); /* type: HashSet<u8> */
    keep(set);
    let mut tree = BTreeMap::new();
    tree.insert(count as i32, 1.5f32); /* type: BTreeMap<i32, f32> */
    keep(tree);
    let mut queue = VecDeque::new();
    queue.push_back(count); /* type: VecDeque<usize> */
    keep(queue);
}
