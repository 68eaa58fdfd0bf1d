import torch


def build():
    layers = torch.nn.Linear(1024, 4096), torch.nn.ReLU(), torch.nn.Linear(4096, 10)
    return torch.nn.Sequential(*layers).cuda()


def spike():
    return torch.zeros(256 << 20, dtype=torch.uint8, device="cuda").max().item()


model = build()
optimizer = torch.optim.Adam(model.parameters())
pinned = torch.zeros(1 << 20).pin_memory()
for _ in range(5):
    model(torch.randn(512, 1024, device="cuda")).square().mean().backward()
    optimizer.step()
print(torch.nn.Conv2d(3, 8, 3).cuda()(torch.ones(4, 3, 64, 64, device="cuda")).shape, spike())
